"""Two redis-py clients, one for each protocol, contend for a Lock. See clients.test.js."""
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import redis

LEASE_SECONDS = 15
PAUSE_SECONDS = 0.06

address, stop_file = sys.argv[1:]


def insist(call, *args):
    """Only for what may be done twice."""
    while True:
        with suppress(redis.ConnectionError, redis.TimeoutError, redis.exceptions.TryAgainError):
            return call(*args)
        time.sleep(PAUSE_SECONDS)


def count(client, lock):
    number = int(insist(client.get, "count:redis-py") or 0) + 1
    time.sleep(PAUSE_SECONDS / 2)
    insist(lock.reacquire)
    insist(client.set, "count:redis-py", number)
    sys.stdout.write(f"redis-py {number}\n")


def work(protocol):
    client = redis.Redis.from_url(f"redis://{address}", password=os.environ["TOKEN"], protocol=protocol)
    lock = client.lock("python", timeout=LEASE_SECONDS, blocking_timeout=1)
    token = f"worker {protocol}".encode()
    while not os.path.exists(stop_file):
        if insist(lambda: lock.acquire(token=token)):
            count(client, lock)
        # Also after a failure, since a SET NX that was sent again is refused by its own lock.
        with suppress(redis.exceptions.LockNotOwnedError):
            insist(lock.do_release, token)
        time.sleep(PAUSE_SECONDS)


with ThreadPoolExecutor() as pool:
    list(pool.map(work, [2, 3]))
