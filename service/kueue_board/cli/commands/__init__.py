"""The commands, with their flags and help texts.

Every start imports all of these modules, even for `--version`. So they import little more than click, and each command
imports the rest when it runs.
"""

from . import check, completion, dry_run, get, replay, serve, snapshot, wait, what_if, why

COMMANDS = [
    serve.serve,
    serve.demo,
    get.get,
    why.why,
    wait.wait,
    dry_run.dry_run,
    check.check,
    what_if.what_if,
    replay.replay,
    snapshot.snapshot,
    completion.completion,
]
