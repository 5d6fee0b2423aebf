"""Recognises currency codes, symbols and names. Pure."""

import re

# ISO 4217, without ALL, CUP, KGS and TOP, which in a sheet are more often words or units.
_ISO = """
AED AFN AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP BYN BZD
CAD CDF CHF CLP CNY COP CRC CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD
GNF GTQ GYD HKD HNL HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KHR KMF KPW KRW KWD KYD KZT
LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK
NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SOS
SRD SSP STN SYP SZL THB TJS TMT TND TRY TTD TWD TZS UAH UGX USD UYU UZS VES VND VUV WST XAF XCD
XCG XOF XPF YER ZAR ZMW ZWG
"""
_SPELLINGS = {
    "AUD": "A$ AU$",
    "BRL": "R$",
    "CAD": "C$ CA$",
    "CHF": "Fr.",
    "CNY": "CN¥ RMB 元",
    "CZK": "Kč",
    "EUR": "€",
    "GBP": "£",
    "HKD": "HK$",
    "HUF": "Ft",
    "IDR": "Rp Rp.",
    "ILS": "₪",
    "INR": "₹",
    "JPY": "JP¥ 円",
    "KRW": "₩",
    "MXN": "MX$",
    "MYR": "RM",
    "NGN": "₦",
    "NZD": "NZ$",
    "PHP": "₱",
    "PLN": "zł",
    "RUB": "₽",
    "SGD": "S$ SG$",
    "THB": "฿",
    "TRY": "₺ TL",
    "TWD": "NT$",
    "UAH": "₴",
    "USD": "US$",
    "VND": "₫",
    "kr": "kr.",
    "Rs": "Rs. ₨",
}
# Symbols that several currencies share.
_SHARED = {
    "$": {"USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN", "ARS", "CLP", "COP"},
    "¥": {"JPY", "CNY"},
    "kr": {"SEK", "NOK", "DKK", "ISK"},
    "Rs": {"INR", "PKR", "LKR", "NPR"},
}
_WORDS = {"dollar": "$", "euro": "EUR", "rupiah": "IDR", "yen": "JPY", "sterling": "GBP"}
_CODES = {code: code for code in (*_ISO.split(), *_SHARED)} | {
    sign: code for code, signs in _SPELLINGS.items() for sign in signs.split()
}


def code_of(sign: str) -> str:
    """Empty if this is not a currency."""
    return _CODES.get(sign, "")


def decimal_marks(code: str) -> set[str]:
    """The usual decimal mark, if the currency has one. So $1,200 and Rp 15.000 are thousands."""
    if code in ("$", "¥", "Rs", "USD", "GBP", "AUD", "CNY", "INR", "JPY", "KRW"):
        return {"."}
    return {","} if code in ("IDR", "VND") else set()


def agree(one: str, other: str) -> bool:
    return one == other or one in _SHARED.get(other, ()) or other in _SHARED.get(one, ())


def named_in(words: str) -> str:
    """The currency of a heading or a description, if it names exactly one."""
    tokens = re.findall(r"[^\s_()\[\],.;:/\d]+", words)
    codes = {_CODES.get(t) or _WORDS.get(t.lower().removesuffix("s"), "") for t in tokens} - {""}
    precise = codes - set(_SHARED) or codes
    code = min(precise, default="")
    return code if all(agree(code, other) for other in codes) else ""
