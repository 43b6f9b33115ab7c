"""From raw notes to concepts, annotation workbooks and fitted phenotypers."""
