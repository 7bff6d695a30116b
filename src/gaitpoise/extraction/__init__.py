"""From footage to tracked silhouettes."""
