"""How an API form is declared, checked, planned and carried out. The forms are in `library/api`."""
