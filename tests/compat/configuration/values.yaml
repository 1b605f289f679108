file: from-file
