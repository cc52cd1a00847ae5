"""The record of what ran, in SQL. Usage, runs, the timeline and the forecast read it.

`record` is the way in. It imports the modules that need SQLAlchemy only once there is something to write or read.
"""
