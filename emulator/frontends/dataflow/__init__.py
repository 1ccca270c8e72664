"""What a kernel reads memory for, judged from its code in the same way for every language."""
