"""How an audit is put into words. None of it plays or fits anything."""
