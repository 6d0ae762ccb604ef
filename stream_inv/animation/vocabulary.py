"""The shapes' names, and the sounds that the vowels and visemes stand for."""

import numpy as np

# In Live Link's order, where they are entries 14 to 40, and 51.
ARKIT = tuple(
    """jawForward jawLeft jawRight jawOpen mouthClose mouthFunnel mouthPucker mouthLeft mouthRight
    mouthSmileLeft mouthSmileRight mouthFrownLeft mouthFrownRight mouthDimpleLeft mouthDimpleRight
    mouthStretchLeft mouthStretchRight mouthRollLower mouthRollUpper mouthShrugLower mouthShrugUpper
    mouthPressLeft mouthPressRight mouthLowerDownLeft mouthLowerDownRight mouthUpperUpLeft
    mouthUpperUpRight tongueOut""".split()
)
_SIDES = ("Left", "Right")
_EYE = "Blink LookDown LookIn LookOut LookUp Squint Wide".split()
LIVE_LINK = (
    *(f"Eye{name}{side}" for side in _SIDES for name in _EYE),
    *(name[0].upper() + name[1:] for name in ARKIT[:-1]),
    *"""BrowDownLeft BrowDownRight BrowInnerUp BrowOuterUpLeft BrowOuterUpRight CheekPuff
    CheekSquintLeft CheekSquintRight NoseSneerLeft NoseSneerRight TongueOut""".split(),
    *(part + turn for part in ("Head", "LeftEye", "RightEye") for turn in ("Yaw", "Pitch", "Roll")),
)
TONGUE = tuple(
    """TongueTipUp TongueTipDown TongueTipLeft TongueTipRight TongueRollUp TongueRollDown
    TongueRollLeft TongueRollRight TongueUp TongueDown TongueLeft TongueRight TongueIn
    TongueStretch TongueWide TongueNarrow""".split()
)
VOWELS = {"A": "AA AH AE AY AW", "I": "IY IH Y", "U": "UW UH W", "E": "EH EY", "O": "AO OW OY"}
VRM1 = {"aa": "A", "ih": "I", "ou": "U", "ee": "E", "oh": "O"}  # VRM 1.0's names for them
VISEMES = {
    "viseme_sil": "SIL",
    "viseme_PP": "P B M",
    "viseme_FF": "F V",
    "viseme_TH": "TH DH",
    "viseme_DD": "T D",
    "viseme_kk": "K G NG HH",
    "viseme_CH": "CH JH SH ZH",
    "viseme_SS": "S Z",
    "viseme_nn": "N L",
    "viseme_RR": "R ER",
    "viseme_aa": VOWELS["A"],
    "viseme_E": VOWELS["E"],
    "viseme_I": VOWELS["I"],
    "viseme_O": VOWELS["O"],
    "viseme_U": VOWELS["U"],
}
NAMES = (*ARKIT, *TONGUE, *VOWELS, *VISEMES)
REST = np.array([float(name == "viseme_sil") for name in NAMES])
REST.flags.writeable = False
