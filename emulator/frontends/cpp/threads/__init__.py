"""Has the child run the threads of SIMT functions; compiler/threads.cpp is the other end."""
