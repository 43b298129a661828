from django.contrib import admin
from django.contrib.auth.models import User
from django.urls import reverse


def apps_changed_by(user):
    return {name.partition(".")[0] for name in user.get_all_permissions() if ".view_" not in name}


def test_a_viewer_opens_the_products_lists_and_changes_nothing(member, client):
    viewer = member("viewer")
    about_access = ("auth", "access", "admin")
    models = [model._meta for model in admin.site._registry if model._meta.app_label not in about_access]

    pages = {reverse(f"admin:{model.app_label}_{model.model_name}_changelist") for model in models}

    assert {page: client.get(page, follow=True).status_code for page in pages} == dict.fromkeys(pages, 200)
    assert viewer.has_module_perms("templates_app")
    assert apps_changed_by(viewer) == set()


def test_a_template_editor_changes_templates_alone(member):
    assert apps_changed_by(member("template editor")) == {"templates_app"}


def test_an_operator_runs_the_product_but_cannot_gain_more_power(member, client):
    operator = member("operator")

    replies = [
        client.post(f"/admin/auth/user/{operator.pk}/change/", {"is_superuser": "on", "is_active": "on"}),
        client.post("/admin/auth/user/add/", {"username": "mine"}),
        client.post("/admin/access/apikey/add/", {"name": "mine", "scopes": "admin"}),
    ]

    assert [reply.status_code for reply in replies] == [403] * 3
    assert apps_changed_by(operator) >= {"templates_app", "channels", "recipients"}


def test_a_superuser_can_switch_a_keycloak_account_off(admin_client):
    account = User.objects.create_user("oidc:17", is_staff=True)

    admin_client.post(f"/admin/auth/user/{account.pk}/change/", {"is_staff": "on"})

    assert not User.objects.get(username="oidc:17").is_active


def test_an_account_cannot_be_deleted_since_the_change_log_names_it(admin_client):
    account = User.objects.create_user("ivan", is_staff=True)

    assert admin_client.post(f"/admin/auth/user/{account.pk}/delete/", {"post": "yes"}).status_code == 403


def test_a_viewer_is_offered_no_action_on_any_list(member, rf):
    request = rf.get("/admin/")
    request.user = member("viewer")

    assert [name for page in admin.site._registry.values() for name in page.get_actions(request)] == []


def test_an_account_without_a_role_opens_no_page_of_the_product(client, django_user_model):
    client.force_login(django_user_model.objects.create_user("new", is_staff=True))
    paths = ["/admin/personal-data/"]
    for model, page in admin.site._registry.items():
        routes = [str(each.pattern) for each in page.urls if "<" not in str(each.pattern)]
        paths += [f"/admin/{model._meta.app_label}/{model._meta.model_name}/{route}" for route in routes]

    opened = [path for path in paths for ask in (client.get, client.post) if ask(path).status_code not in (403, 405)]

    assert opened == []
