"""The templates of the pages and files that the classroom writes, and what fills them in."""
