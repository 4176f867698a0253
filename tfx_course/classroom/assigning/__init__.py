"""From the words after `tfx-lib assign` to the release and the key: homework, exams and papers."""
