subject: Ваш одноразовий код
type: otp
