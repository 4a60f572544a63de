"""Names as they are written on paper."""

import re
import unicodedata

LETTERS = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
GREEK = LETTERS.split()


def parts(name: str) -> tuple[str, str]:
    """A name's Greek letter, spelt out, and what follows it; or the whole name and nothing."""
    match = re.fullmatch(r"([A-Za-z]+?)(?:_(\w*)|(\d+))?", name)
    letter = {"lam": "lambda", "lmbda": "lambda"}.get(match[1], match[1]) if match else ""
    return (letter, match[2] or match[3] or "") if match and letter.lower() in GREEK else (name, "")


def symbol(name: str) -> str:
    """`lam` as λ, `mu0` as μ₀ and `tau_within` as τ_within."""
    letter, rest = parts(name)
    if letter.lower() not in GREEK:
        return name
    case = "CAPITAL" if letter[0].isupper() else "SMALL"
    greek = unicodedata.lookup(f"GREEK {case} LETTER {letter.upper().replace('LAMBDA', 'LAMDA')}")
    if letter in ("sigma", "tau") and rest == "2":
        return greek + "²"
    return greek + (
        rest.translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")) if rest.isdigit() else "_" * bool(rest) + rest
    )
