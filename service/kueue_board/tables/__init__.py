"""Tables: their declarations, who may see what in them, their wording, and how they are queried."""
