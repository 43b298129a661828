from django.urls import path

from core.access import sign_in

urlpatterns = [
    path("admin/login/", sign_in.login_page),
    path("admin/oidc/start", sign_in.StartView.as_view(), name="oidc_authentication_init"),
    path("admin/oidc/callback", sign_in.CallbackView.as_view(), name="oidc_authentication_callback"),
]
