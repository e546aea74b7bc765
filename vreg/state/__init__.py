"""A core's flat memory: its fields, addresses, codes and trace."""
