import threading
from concurrent.futures import ThreadPoolExecutor

from askfirst.tools.shop import database


def test_replicas_that_start_together_seed_one_shop(tmp_path):
    together = threading.Barrier(4)

    def start(path):
        together.wait()
        database.seed(path)

    with ThreadPoolExecutor(4) as pool:
        for path in (tmp_path / f"{n}.db" for n in range(10)):
            list(pool.map(start, [path] * 4))
            with database.transaction(path) as shop:
                assert shop.execute("SELECT COUNT(*) FROM products").fetchone()[0] == 6
