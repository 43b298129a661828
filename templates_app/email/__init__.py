"""What makes a template's HTML fit for mail clients: inlined styles, attached images and a text part."""
