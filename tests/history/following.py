"""A cluster that is followed from view to view, as the server follows one."""

import json
from unittest.mock import patch

from kueue_board.diagnosis.cache.builder import StateBuilder
from kueue_board.forecast import Forecast
from kueue_board.history import record
from kueue_board.history.record import Record, Settings
from kueue_board.model import kinds
from kueue_board.model.steps import finish
from kueue_board.model.store import Store
from kueue_board.scope import EVERYTHING, Scope, ScopedState
from kueue_board.tables.reply import ask
from tests.support.job_log import START, setup, workload_at
from tests.support.waiting import eventually


class Followed:
    """Times are seconds after START. `history` is as `--history`, and `settings` are the record's others."""

    def __init__(self, *objects, now=0, history="none", **settings):
        self.now = now
        with self._clock():
            self.record = Record(Settings(history and str(history), **{"writes": True, "server": "a"} | settings))
        self.store = Store(("user",))
        self.store.on_workload_deleted = self.record.note_deleted
        for kind in kinds.WATCHED:
            self.store.report(kind, state="ok", loaded=True)
        self.apply(now, *setup(), *objects)

    def _clock(self):
        return patch.object(record, "_now", lambda: START + self.now)

    def _look(self, now):
        self.now = now
        finish(self.record.observe(self.store.view(START + now)))

    def wait(self, until):
        """Look often enough for it to count as watching, up to the second before."""
        for now in range(self.now + 25, until, 25):
            self._look(now)

    def apply(self, now, *objects, deleted=(), watching=True):
        if watching:
            self.wait(now)
        self.now = now
        for item in objects:
            self.store.apply(kinds.kind_of(item), json.loads(json.dumps(item)))
        with self._clock():
            for item in deleted:
                self.store.delete(kinds.kind_of(item), json.loads(json.dumps(item)))
        self._look(now)

    def play(self, jobs, until, kept_for=60):
        """Apply each change at its second, and delete finished Workloads after a while."""
        changes = [(at, job) for job in jobs for run in job.runs for at in (run.start, run.end)]
        changes += [(at, job) for job in jobs for at in (job.created, job.runs[-1].end + kept_for)]
        for now, job in sorted(changes, key=lambda change: change[0]):
            if self.now <= now <= until:
                made, gone = [workload_at(job, now)], now == job.runs[-1].end + kept_for
                self.apply(now, *([] if gone else made), deleted=made if gone else ())
        self.apply(until)

    def settle(self):
        """Wait until the last look has been written."""
        finish(self.record.past(self.store.view(START + self.now)))

    def until_stored(self):
        """Look again and again, until a stored record that had failed has caught up."""

        def has_caught_up():
            self._look(self.now)
            return self.record.written_at == START + self.now

        eventually(has_caught_up, "the record to be written")

    def stop(self):
        self.settle()
        self.record.close()

    def scoped(self, tenant=None):
        state = StateBuilder().analyse(self.store.view(START + self.now))
        scope = Scope(frozenset(tenant.split(","))) if tenant else EVERYTHING
        return ScopedState(state, Forecast(), scope, self.record)

    def table(self, name, tenant=None, start=None, end=None, **parameters):
        parameters |= {key: (START + at) * 1000 for key, at in (("from", start), ("to", end)) if at is not None}
        reply = ask(self.scoped(tenant), name, [(key, str(value)) for key, value in parameters.items()])
        return json.loads(b"".join(reply.json()))

    def rows(self, name, **parameters):
        return self.table(name, **parameters)["rows"]
