subject: Your one-time code
type: otp
