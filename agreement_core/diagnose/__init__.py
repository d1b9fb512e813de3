"""Where and why raters disagree: situations, confused classes, and the raters themselves."""
