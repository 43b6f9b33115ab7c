"""An eye clinic: patients with two eyes, followed over visits."""
