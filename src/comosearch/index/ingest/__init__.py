"""From files to rows: following folders, describing pictures and filling in features."""
