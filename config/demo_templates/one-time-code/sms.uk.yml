type: otp
