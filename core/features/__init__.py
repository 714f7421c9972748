"""What follows from one recording alone: spectra, speech, quality and cepstra."""
