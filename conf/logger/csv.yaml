name: csv  # curves go to the run's folder
