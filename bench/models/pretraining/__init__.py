"""`bench pretrain`: save the checkpoint that a stage of `bench run` would use."""
