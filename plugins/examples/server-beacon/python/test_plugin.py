"""Run with: PYTHONPATH=sdk:sdk/bindings python -m unittest"""

import unittest
from datetime import UTC, datetime, timedelta

from plugin import KIND, Beacon, Plan, decide


class DecideTest(unittest.TestCase):
    def test_the_light_blinks_until_the_time_is_up(self) -> None:
        start, minute = datetime(2030, 1, 1, tzinfo=UTC), timedelta(minutes=1)
        beacon: Beacon = {
            "apiVersion": KIND["apiVersion"],
            "kind": KIND["kind"],
            "metadata": {"name": "find-me"},
            "spec": {"serverRef": {"name": "node"}, "seconds": 600},
        }
        first = decide(beacon, start)
        self.assertEqual(first, Plan("Blinking", {"state": "Blinking", "since": "2030-01-01T00:00:00Z"}, 10 * minute))

        beacon["status"] = first.status
        self.assertEqual(decide(beacon, start + 4 * minute), Plan(None, {}, 6 * minute))
        self.assertEqual(decide(beacon, start + 10 * minute), Plan("Off", {"state": "Done"}))
