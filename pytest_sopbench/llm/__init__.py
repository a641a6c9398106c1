"""Model providers: each turns neutral messages into its wire format, and sends them through its SDK."""
