"""`gaitpoise train temporal`: learning to complete rendered and real walks behind pasted occluders."""
