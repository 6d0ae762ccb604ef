"""The IPA phones that the labels tell apart. A vowel's label ends in its stress: 0, 1 or 2."""

from typing import NamedTuple

from stream_inv.anatomy import PHONES

SILENCE = "_"
# The symbol, the column of `frames.phones` that it counts towards, the English phone that the
# aligner listens for if that is another, and other spellings that are taken as the same phone.
_VOWELS = """
    i  IY .        ɪ  IH . ᵻ      e  EY .        ɛ  EH .        æ  AE .        a  AA . ä
    ɑ  AA . ɒ      ʌ  AH . ɐ      ə  AH .        ɔ  AO .        o  OW .        ʊ  UH .
    u  UW .        ʉ  UW . ɵ      y  UW . ʏ      ø  OW UH œ     ɯ  UW UH       ɨ  UW IH
    ɝ  ER . ɚ ɜ    aɪ AY .        aʊ AW .        ɔɪ OY .        eɪ EY .        oʊ OW . əʊ
"""
_CONSONANTS = """
    p  P  .        b  B  . ɓ      m  M  . ɱ      β  V  . ɸ      f  F  .        v  V  . ʋ
    θ  TH .        ð  DH .        t  T  .        d  D  . ɗ      n  N  .        ɾ  D  . ɽ
    r  R  .        s  S  .        z  Z  .        l  L  . ɭ ɬ    ɫ  L  .        ɹ  R  . ɻ
    ʈ  T  .        ɖ  D  .        ɳ  N  .        ʃ  SH . ʂ      ʒ  ZH . ʐ      tʃ CH . tʂ ʈʂ
    dʒ JH . dʐ     ɕ  SH .        ʑ  ZH .        tɕ CH .        dʑ JH .        c  K  .
    ɟ  G  .        ɲ  N  .        ç  HH SH       j  Y  . ʝ ʎ    ɥ  W  .        w  W  .
    k  K  . q      ɡ  G  . g      ŋ  NG . ɴ      x  HH . χ ɧ    ɣ  G  .        ʁ  HH . ʀ
    h  HH . ħ ɦ
"""


class Phone(NamedTuple):
    column: int  # in PHONES
    aligned_as: str
    spellings: list[str]


def _parse(table: str) -> dict[str, Phone]:
    cells = (cell.split() for line in table.splitlines() for cell in line.split("    "))
    return {
        symbol: Phone(PHONES.index(name), name if heard == "." else heard, [symbol, *others])
        for symbol, name, heard, *others in filter(None, cells)
    }


VOWELS = _parse(_VOWELS)
INVENTORY = {SILENCE: Phone(0, "SIL", [])} | VOWELS | _parse(_CONSONANTS)
SYMBOLS = tuple(INVENTORY)
BILABIALS = ("p", "b", "m")

Timed = tuple[float, float, str]  # start and end in seconds, and the label


def without_stress(label: str) -> str:
    return label.rstrip("012")
