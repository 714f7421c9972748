"""What is held on speakers: their phrases, locks and attempts."""
