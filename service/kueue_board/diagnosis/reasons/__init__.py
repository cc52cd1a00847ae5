"""Pure rules: which reasons hold, given the evidence.

There is a file for each step of `why-steps`, from `job` to `pods`, and `pending` applies those that concern a Workload
without quota. Nothing here remembers anything or words anything.
"""
