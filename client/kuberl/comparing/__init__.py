"""`kuberl compare`: plays the same episodes with several runs, and says whether their returns really differ."""
