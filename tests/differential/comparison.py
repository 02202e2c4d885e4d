"""Makes the same calls on a framework and on the service."""

import collections
import random

from tests.differential import calls, values


class Comparison:
    def __init__(self, service, peer):
        self.service = service
        self.peer = peer
        self.counts = collections.Counter()
        self.worst = collections.defaultdict(float)  # for each tolerance
        self.mismatches = []
        self._context = ""

    def run(self, sequences):
        for number in range(sequences):
            self._sequence(number)
        self._begin("the model", 2026)
        for call, theirs in self.peer.model():
            self._compare(call, theirs, "weights")
        self._begin("the long calls", 7)
        for call in self.peer.long_calls(random.Random(0)):
            self._compare(call, self.peer.draw(call), "long calls")
        self._compare_states()

    def _begin(self, context, seed, offset=0):
        self._context = f"{context} (seed {seed}, offset {offset})"
        self.peer.seed(seed, offset)
        self.service.seed(self.peer.stream, seed, offset)

    def _sequence(self, number):
        peer = self.peer
        rng = random.Random(f"{peer.stream} {number}")
        offset = rng.choice([0, rng.getrandbits(40)]) if peer.starts_at_any_offset else 0
        self._begin(f"sequence {number}", calls.make_seed(rng, peer.seed_bits), offset)
        self.counts["sequences"] += 1
        for _ in range(rng.randint(1, 8)):
            op = rng.choice(list(peer.dtypes))
            call = calls.make_call(rng, peer, op, rng.choice(peer.dtypes[op]))
            run_on = rng.choice(["gpu:0", "gpu:0", "cpu"]) if peer.on_gpu else "cpu"
            portable = peer.on_gpu and rng.random() < 0.2
            if not self._compare(call, peer.draw(call), "calls", run_on, portable):
                return
            if peer.has_state_bytes and rng.random() < 0.2:
                self._hand_over(rng)
        # This shows whether the last call left both at the same place.
        last = {"op": "uniform", "dtype": "float32", "shape": [4], "low": 0.0, "high": 1.0}
        self._compare(last, peer.draw(last), "calls")
        self._compare_states()

    def _hand_over(self, rng):
        """One side loses its state, and goes on from the other's checkpoint."""
        self.counts["checkpoints"] += 1
        if rng.random() < 0.5:
            self.peer.seed(123)
            self.peer.set_state(self.service.framework_state())
        else:
            self.service.seed("native", 123)
            self.service.set_framework_state(self.peer.stream, self.peer.state())

    def _compare(self, call, theirs, counted_as, run_on=None, portable=False):
        ours = self.service.draw(call, run_on or ("gpu:0" if self.peer.on_gpu else "cpu"), portable)
        self.counts[counted_as] += 1
        if ours == theirs:
            return True
        exact = self.peer.on_gpu and not portable
        allowed = None if exact else self.peer.tolerance(call)
        if allowed is not None and len(ours) == len(theirs):
            deviation = values.deviation(call, ours, theirs)
            self.worst[allowed] = max(self.worst[allowed], deviation)
            if deviation <= allowed:
                return True
        self._report(f"{call} on {run_on}: {values.first_difference(call, ours, theirs)}")
        return False

    def _compare_states(self):
        if not self.peer.has_state_bytes:
            return
        ours, theirs = self.service.framework_state(), self.peer.state()
        if self.peer.comparable(ours) != self.peer.comparable(theirs):
            self._report("the state bytes differ afterwards")

    def _report(self, problem):
        self.mismatches.append(f"{self.peer.stream}, {self._context}: {problem}")
