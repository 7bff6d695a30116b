"""`gaitpoise train temporal`: learning to complete rendered walks behind pasted occluders."""
