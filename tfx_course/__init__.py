"""What makes a course of `tfx_lib`: the lessons, the classroom, the publishing and the command."""
