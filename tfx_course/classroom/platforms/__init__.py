"""What Canvas, Moodle and Blackboard hand over, and what they take back."""
