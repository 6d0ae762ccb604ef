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
TONGUE = tuple(
    """TongueTipUp TongueTipDown TongueTipLeft TongueTipRight TongueRollUp TongueRollDown
    TongueRollLeft TongueRollRight TongueUp TongueDown TongueLeft TongueRight TongueIn
    TongueStretch TongueWide TongueNarrow""".split()
)
VOWELS = {"A": "AA AH AE AY AW", "I": "IY IH Y", "U": "UW UH W", "E": "EH EY", "O": "AO OW OY"}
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
