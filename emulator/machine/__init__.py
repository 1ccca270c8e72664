"""The modelled device: cores, memories, pipe queues and the scheduler."""
