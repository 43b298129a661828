"""Token issuers and admin sign-in."""
