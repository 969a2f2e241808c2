"""Step 3: from seconds of features to answers, by our method (`meta`) or a published one."""
