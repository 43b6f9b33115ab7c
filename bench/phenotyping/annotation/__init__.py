"""Excel workbooks in which clinicians label spans (Harrigian et al., Figure 1)."""
