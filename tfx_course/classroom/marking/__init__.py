"""Running a notebook, confined, and judging its answers from outside.

`grading` has `kernel` start two processes: a `session` that runs the cells, and its `examiner`.
"""
