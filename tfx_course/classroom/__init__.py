"""Assigning the book's exercises and grading them, behind `tfx-lib assign` and `tfx-lib grade`.

`assigning.writing` leads a run of the first, and `gradebook.collecting` a run of the second. The
modules beside this one are what both must agree on. What an assigned notebook imports on the
student's machine is in `tfx_lib.classroom`.
"""
