"""What the scripted model listens for, in each language. Each is a pattern, in lower case."""

from dataclasses import dataclass

from askfirst.language import current


@dataclass(frozen=True)
class Phrases:
    amount: str
    apply: str
    sum_up: str
    every: str  # its groups are the day, the hour and the request
    days: tuple[str, ...]  # every day, and then from Monday, as `every` captures them
    chart: str
    chart_kinds: tuple[str, str, str]  # pie, line and area
    ticket: str
    close: str
    reopen: str
    delete: str
    refund: str
    before_refund: str  # what comes before the amount
    remove_customer: str
    price: str
    before_price: str
    later: str  # its group is the minutes, and is empty for midnight
    stock: str
    order: str
    customer: str
    products: str
    mail: str


_ENGLISH = Phrases(
    amount=r"(\d[\d,]*(?:\.\d+)?)",
    apply="apply",
    sum_up="sum up|summari[sz]e",
    every=r"every (day|(?:mon|tue|wed|thu|fri|sat|sun))\w* at (\d+),? (.+)",
    days=("day", "mon", "tue", "wed", "thu", "fri", "sat", "sun"),
    chart="chart|plot|graph",
    chart_kinds=("pie", "line", "area"),
    ticket="tickets?",
    close="close",
    reopen="reopen",
    delete="delete",
    refund="refund",
    before_refund="refund |for ",
    remove_customer="delete|remove|erase",
    price="price|costs?|how much",
    before_price="to ",
    later=r"\bin (\d{1,5}) minutes?|\bat midnight",
    stock="stock|how many|available|do we have",
    order="order",
    customer="customer",
    products="products?|sell|catalog(ue)?",
    mail="e-?mail|mail|notify|tell the",
)
_INDONESIAN = Phrases(
    amount=r"(\d(?:[\d.]*\d)?(?:,\d+)?)",
    apply="terapkan",
    sum_up="ringkas(?:kan)?|rangkum(?:kan)?",
    every=(
        r"(?:se)?tiap (?:hari )?(hari|senin|selasa|rabu|kamis|jumat|sabtu|minggu) "
        r"(?:pukul|jam) (\d+)(?:[.:]00)?,? (.+)"
    ),
    days=("hari", "senin", "selasa", "rabu", "kamis", "jumat", "sabtu", "minggu"),
    chart="grafik|diagram|bagan",
    chart_kinds=("lingkaran", "garis", "area"),
    ticket="tiket",
    close="tutup",
    reopen="buka",
    delete="hapus",
    refund="kembalikan|refund",
    before_refund="kembalikan |refund |dana |uang |sebesar ",
    remove_customer="hapus",
    price="harga(?:nya)?",
    before_price="menjadi |jadi |ke ",
    later=r"\b(\d{1,5}) menit|\btengah malam",
    stock="stok(?:nya)?|berapa|tersedia|masih ada",
    order="pesanan",
    customer="pelanggan",
    products="produk|jual|dijual|katalog",
    mail="e-?mail|surel|kabari|beri ?tahu",
)
PHRASES = {"en": _ENGLISH, "id": _INDONESIAN}


def phrases() -> Phrases:
    return PHRASES[current().code]
