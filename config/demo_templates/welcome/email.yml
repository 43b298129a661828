subject: Welcome, {{ name }}!
