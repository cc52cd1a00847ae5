"""kueue-board. Every Python name is private: the interface is HTTP and the command line."""

__version__ = "0.2.0"
