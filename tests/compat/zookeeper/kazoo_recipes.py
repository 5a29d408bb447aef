"""Adds to a counter under each recipe until /stop exists, and prints how often.

A lock's counter is written without a version, so only the lock keeps an update from being lost.
"""

import os
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

from kazoo.client import KazooClient, KazooState
from kazoo.exceptions import ConnectionLoss
from kazoo.retry import KazooRetry, RetryFailedError

CLIENTS = 3
printing = threading.Lock()


def add(client, counter):
    value = int(client.retry(client.get, counter)[0])
    time.sleep(0.02)
    client.retry(client.set, counter, str(value + 1).encode())


def under_lock(client):
    lock = client.Lock("/locks/lock")

    def step():
        with lock:
            add(client, "/lock")

    return step


def as_leader(client):
    election = client.Election("/locks/election")
    return lambda: election.run(add, client, "/election")


def by_counter(client):
    counter = client.Counter("/counter")

    def step():
        nonlocal counter
        counter += 1
        time.sleep(0.03)

    return step


def run(counter, recipe):
    patiently = KazooRetry(max_tries=-1, max_delay=0.2)
    credentials = [("digest", "kazoo:" + os.environ["TOKEN"])]
    client = KazooClient(sys.argv[1], timeout=40, auth_data=credentials, connection_retry=patiently, command_retry=patiently.copy())
    states = []
    client.add_listener(states.append)
    client.start(timeout=40)
    step, count = recipe(client), 0
    while not client.retry(client.exists, "/stop"):
        try:
            step()
            count += 1
        except (ConnectionLoss, RetryFailedError):
            pass  # kazoo's lock gives up acquiring after one retry, and takes up its place again when asked
    assert KazooState.LOST not in states
    with printing:
        print(counter, count, states.count(KazooState.SUSPENDED))
    client.stop()


def run_or_exit(work):
    try:
        run(*work)
    except Exception:
        traceback.print_exc()
        os._exit(1)


workers = [("/lock", under_lock), ("/election", as_leader), ("/counter", by_counter)] * CLIENTS
with ThreadPoolExecutor(len(workers)) as threads:
    list(threads.map(run_or_exit, workers))
