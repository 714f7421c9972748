"""One of two workers dies, at a time when its replacement cannot start as it did."""

import os
import signal

from tests.harness import eventually, outcome
from tests.service.scraping import samples

NEW_KEY = "a new encryption key, long enough to be taken"


def workers(server):
    return [line["process"] for line in server.log_lines if line["message"] == "worker ready"]


def test_a_dead_worker_is_replaced_after_an_outage_and_after_a_rotation(deploy):
    with deploy("postgresql") as deployment:
        server = deployment.start(workers=2)
        server.enroll("ann").raise_for_status()
        with deployment.outage():
            os.kill(workers(server)[0], signal.SIGKILL)
            eventually(lambda: "Cannot open the database" in server.log)
            assert outcome(server.client().get("/health")) == (503, "database_unavailable")
        server.wait_until_ready(3)

        assert deployment.run("rotate-key", new_encryption_key=NEW_KEY).returncode == 0
        for worker in workers(server)[1:]:
            os.kill(worker, signal.SIGKILL)
        server.wait_until_ready(5)
        assert outcome(server.verify("ann", "alice-5")) == ("accept", None)
        assert samples(server)["sayso_queue_places", "recordings"] == 2 * 34
        assert server.stop() == 0
