"""What people read: terminal summaries and the HTML report."""
