"""Maps of where people clicked or looked, picture by picture."""
